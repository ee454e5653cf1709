import org.lwjgl.opencl.CLMem;

/** launches.c in Java, 30 frames deep. It uses the case study's Gpu class. */
public final class Launches {
    static final String SOURCE = "kernel void spin(global uint *x, int loops) {"
            + "  uint v = *x; for (int i = 0; i < loops; i++) v = v * v + i; *x = v; }";

    static void round(int depth, Gpu gpu, CLMem buffer, int batch, Integer loops) {
        if (depth > 0) {
            round(depth - 1, gpu, buffer, batch, loops);
            return;
        }
        for (int i = 0; i < batch; i++) {
            gpu.launch("spin", 1, 1, buffer, loops);
        }
        gpu.finish();
    }

    public static void main(String[] arguments) throws Exception {
        int batch = Integer.parseInt(arguments[1]), loops = Integer.parseInt(arguments[2]);
        int rounds = Integer.parseInt(arguments[0]);
        Gpu gpu = new Gpu(SOURCE, "");
        CLMem buffer = gpu.zeros(1);
        round(0, gpu, buffer, 1, loops);
        do {
            long began = System.nanoTime();
            for (int i = 0; i < rounds; i++) {
                round(25, gpu, buffer, batch, loops);
            }
            System.out.println((System.nanoTime() - began) / 1e3 / rounds / batch);
        } while (System.in.read() == '\n');
    }
}
