import java.util.List;
import org.apache.flink.api.common.functions.FilterFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Keeps a count in Flink's state, and prints "NAME counts N" for each record. Its argument is its name. */
public final class Counter implements FilterFunction<Long>, CheckpointedFunction {
    private static final long serialVersionUID = 1L;

    private final String name;
    private transient ListState<Long> state;
    private long count;

    private Counter(String name) {
        this.name = name;
    }

    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment environment = StreamExecutionEnvironment.getExecutionEnvironment();
        environment.fromSequence(0, Long.MAX_VALUE).filter(new Counter(args[0])).uid("counter").print();
        environment.execute(args[0]);
    }

    @Override
    public boolean filter(Long value) throws InterruptedException {
        System.out.println(name + " counts " + count++);
        Thread.sleep(200);
        return false;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        state = context.getOperatorStateStore().getListState(new ListStateDescriptor<>("count", Long.class));
        for (long restored : state.get()) {
            count = restored;
        }
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        state.update(List.of(count));
    }
}
