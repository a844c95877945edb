import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.jar.JarFile;

/**
 * Prints src/policy/flink/model/options.txt: the name and types of each option in some releases.
 * Each argument is the class path of one release of Flink or of the operator.
 */
public class ListOptions {
    private static final String NOT_FOR_A_SPEC =
            "class|key|type|value|output-filepath|(lookup|sink|source|yarn)\\..*";
    private static final Map<String, Set<String>> TYPES = new TreeMap<>();

    private static final Map<String, Set<String>> RENAMED = new TreeMap<>();

    public static void main(String[] classPaths) throws Exception {
        for (String classPath : classPaths) {
            List<URL> urls = new ArrayList<>();
            Set<String> classes = new TreeSet<>();
            for (String jar : classPath.split(File.pathSeparator)) {
                urls.add(new File(jar).toURI().toURL());
                try (JarFile file = new JarFile(jar)) {
                    file.stream().forEach(entry -> classes.add(entry.getName()));
                }
            }
            ClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]), null);
            for (String name : classes) {
                if (name.matches("org/apache/flink/(?!shaded).*Options(Internal)?\\.class")) {
                    readClass(name.replace(".class", "").replace('/', '.'), loader);
                }
            }
        }
        if (Boolean.getBoolean("renamed")) {
            // A name that was split into several options still means something beside one of them.
            RENAMED.values().removeIf(names -> names.size() > 1);
            RENAMED.forEach((older, names) -> System.out.println(older + " " + names.iterator().next()));
            return;
        }
        TYPES.forEach((name, types) ->
                System.out.println(types.contains("text") ? name : name + " " + String.join(" ", types)));
    }

    private static void readClass(String name, ClassLoader loader) throws Exception {
        try {
            for (Field field : Class.forName(name, true, loader).getDeclaredFields()) {
                // A reporter's options are only the ends of keys.
                boolean isSuffix = Arrays.toString(field.getAnnotations()).contains("SuffixOption");
                boolean isOption = field.getType().getSimpleName().equals("ConfigOption");
                if (isOption && !isSuffix && Modifier.isStatic(field.getModifiers())) {
                    field.setAccessible(true);
                    readOption(field.get(null));
                }
            }
        } catch (LinkageError error) {
            System.err.println("skipped " + name + ": " + error);
        }
    }

    private static void readOption(Object option) throws Exception {
        List<Object> keys = new ArrayList<>(List.of(option));
        ((Iterable<?>) call(option, "fallbackKeys")).forEach(keys::add);
        for (Object key : keys) {
            String name = (String) call(key, key == option ? "key" : "getKey");
            if (name.matches("[a-z][\\w.-]*") && !name.matches(NOT_FOR_A_SPEC)) {
                TYPES.computeIfAbsent(name, any -> new TreeSet<>()).addAll(types(option));
                if (key != option && (Boolean) call(key, "isDeprecated")) {
                    RENAMED.computeIfAbsent(name, any -> new TreeSet<>()).add((String) call(option, "key"));
                }
            }
        }
    }

    /** An enum's constants each start with `=`. */
    private static List<String> types(Object option) throws Exception {
        Class<?> type = (Class<?>) call(option, "getClazz");
        if ((Boolean) call(option, "isList") || type == String.class) {
            return List.of("text");
        }
        if (!type.isEnum()) {
            return List.of(type.getSimpleName().toLowerCase(Locale.ROOT));
        }
        return Arrays.stream(type.getEnumConstants()).map(constant -> "=" + constant).toList();
    }

    private static Object call(Object target, String name) throws Exception {
        Method method = target.getClass().getDeclaredMethod(name);
        method.setAccessible(true);
        return method.invoke(target);
    }
}
