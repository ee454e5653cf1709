import uk.ac.manchester.tornado.api.Plan;
import uk.ac.manchester.tornado.runtime.TornadoCoreRuntime;

/** Two graphs whose tasks all have one method. The second runs its task in two batches. */
public class Graphs {
    public static void main(String[] words) {
        System.loadLibrary("tornado");
        Plan plan = new Plan();
        long weights = TornadoCoreRuntime.allocate(4 << 20), small = TornadoCoreRuntime.allocate(512);
        long result = TornadoCoreRuntime.allocate(256);
        for (int i = 0; i < 40; i++) {
            plan.execute(weights, 4 << 20, result, 256, "layer-1.first", "layer-1.second");
            if (i % 4 == 0)
                plan.execute(small, 512, result, 128, "head.only", "head.only");
        }
    }
}
