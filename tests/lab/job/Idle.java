import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A job that does next to nothing until it is cancelled. Its first argument is its name. */
public final class Idle {
    private Idle() {}

    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
        environment.fromSequence(0, Long.MAX_VALUE).filter(new SlowlyDropAll()).print();
        environment.execute(args.length > 0 ? args[0] : "idle");
    }

    private static final class SlowlyDropAll implements FilterFunction<Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public boolean filter(Long value) throws InterruptedException {
            Thread.sleep(100);
            return false;
        }
    }
}
