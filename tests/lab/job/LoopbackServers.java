import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsServer;
import com.sun.net.httpserver.spi.HttpServerProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Binds the JDK's HTTP servers to a free loopback port, whatever address a program asks for. */
public class LoopbackServers extends HttpServerProvider {
    private final HttpServerProvider jdk;

    public LoopbackServers() throws ReflectiveOperationException {
        Class<?> provider = Class.forName("sun.net.httpserver.DefaultHttpServerProvider");
        jdk = (HttpServerProvider) provider.getConstructor().newInstance();
    }

    @Override
    public HttpServer createHttpServer(InetSocketAddress asked, int backlog) throws IOException {
        return jdk.createHttpServer(loopback(), backlog);
    }

    @Override
    public HttpsServer createHttpsServer(InetSocketAddress asked, int backlog) throws IOException {
        return jdk.createHttpsServer(loopback(), backlog);
    }

    private static InetSocketAddress loopback() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    }
}
