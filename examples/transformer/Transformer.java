import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.lwjgl.BufferUtils;
import org.lwjgl.opencl.CLMem;

/**
 * Runs tokens through a small transformer with random weights: 19 launches a layer, or 13 when fused.
 * Prints a checksum of every bit of every output, and the median time of a token.
 */
public final class Transformer {
    static final int DIM = 384, HIDDEN = 512, HEAD = 64, HEADS = DIM / HEAD, CONTEXT = 16, LAYERS = 4, GROUP = 64;

    private final Random random = new Random(1);
    private final Gpu gpu;
    private final boolean fused;
    private final Layer[] layers = new Layer[LAYERS];
    private final CLMem x, change, normal, scale, q, k, v, attention, mixed, gate, up, angles;

    private final class Layer {
        final CLMem attentionGain = gpu.buffer(DIM, i -> 1), forwardGain = gpu.buffer(DIM, i -> 1);
        final CLMem toQ = weights(DIM, DIM), toK = weights(DIM, DIM), toV = weights(DIM, DIM);
        final CLMem toOutput = weights(DIM, DIM);
        final CLMem toGate = weights(HIDDEN, DIM), toUp = weights(HIDDEN, DIM), toDown = weights(DIM, HIDDEN);
        final CLMem keys = gpu.zeros(CONTEXT * DIM), values = gpu.zeros(CONTEXT * DIM);
    }

    Transformer(String source, boolean fused) throws Exception {
        this.fused = fused;
        gpu = new Gpu(source, "-DDIM=" + DIM + " -DHEAD=" + HEAD + " -DCONTEXT=" + CONTEXT);
        Arrays.setAll(layers, i -> new Layer());
        x = gpu.zeros(DIM);
        change = gpu.zeros(DIM);
        normal = gpu.zeros(DIM);
        scale = gpu.zeros(1);
        q = gpu.zeros(DIM);
        k = gpu.zeros(DIM);
        v = gpu.zeros(DIM);
        attention = gpu.zeros(HEADS * CONTEXT);
        mixed = gpu.zeros(DIM);
        gate = gpu.zeros(HIDDEN);
        up = gpu.zeros(HIDDEN);
        angles = gpu.buffer(CONTEXT * HEAD, Transformer::cosineOrSine);
    }

    private static double cosineOrSine(int index) {
        double angle = (index / HEAD) * Math.pow(10000, -(double) (index % HEAD & ~1) / HEAD);
        return index % 2 == 0 ? Math.cos(angle) : Math.sin(angle);
    }

    private CLMem weights(int rows, int columns) {
        return gpu.buffer(rows * columns, i -> (2 * random.nextDouble() - 1) / Math.sqrt(columns));
    }

    private void project(CLMem out, int rows, CLMem weights, CLMem in, int columns) {
        gpu.launch("project", rows, GROUP, out, weights, in, columns);
    }

    private void addAndNormalise(CLMem gain) {
        if (fused) {
            gpu.launch("add_and_normalise", GROUP, GROUP, normal, x, change, gain);
        } else {
            gpu.launch("add_residual", DIM, GROUP, x, change);
            gpu.launch("sum_squares", 1, 1, scale, x);
            gpu.launch("normalise", DIM, GROUP, normal, x, gain, scale);
        }
    }

    private void attend(Layer layer, int position) {
        addAndNormalise(layer.attentionGain);
        project(q, DIM, layer.toQ, normal, DIM);
        project(k, DIM, layer.toK, normal, DIM);
        project(v, DIM, layer.toV, normal, DIM);
        if (fused) {
            gpu.launch("rope_and_store", DIM / 2, GROUP, q, k, v, layer.keys, layer.values, angles, position);
            gpu.launch("score_and_softmax", HEADS, 1, attention, q, layer.keys, position);
        } else {
            gpu.launch("rope", DIM / 2, GROUP, q, k, angles, position);
            gpu.launch("store_cache", DIM / 2, GROUP, layer.keys, layer.values, k, v, position);
            gpu.launch("score", HEADS, 1, attention, q, layer.keys, position);
            gpu.launch("softmax", HEADS, 1, attention, position);
        }
        gpu.launch("mix_values", DIM, GROUP, mixed, attention, layer.values, position);
        project(change, DIM, layer.toOutput, mixed, DIM);
    }

    private void feedForward(Layer layer) {
        addAndNormalise(layer.forwardGain);
        project(gate, HIDDEN, layer.toGate, normal, DIM);
        project(up, HIDDEN, layer.toUp, normal, DIM);
        gpu.launch("swiglu", HIDDEN, GROUP, gate, up);
        project(change, DIM, layer.toDown, gate, HIDDEN);
    }

    private void step(FloatBuffer embedding, int position, FloatBuffer output) {
        gpu.write(x, embedding);
        for (Layer layer : layers) {
            attend(layer, position);
            feedForward(layer);
        }
        gpu.read(change, output);
    }

    private void generate(int tokens) {
        FloatBuffer embedding = BufferUtils.createFloatBuffer(DIM), output = BufferUtils.createFloatBuffer(DIM);
        long[] times = new long[tokens];
        long checksum = 0;
        for (int token = 0; token < tokens; token++) {
            for (int i = 0; i < DIM; i++) {
                embedding.put(i, (float) random.nextGaussian());
            }
            long began = System.nanoTime();
            step(embedding, token % CONTEXT, output);
            times[token] = System.nanoTime() - began;
            for (int i = 0; i < DIM; i++) {
                checksum = 31 * checksum + Float.floatToRawIntBits(output.get(i));
            }
        }
        Arrays.sort(times);
        System.out.printf("checksum %016x, last output %s%n", checksum, output.get(DIM - 1));
        System.out.println(times[tokens / 2] / 1000 + " us a token");
    }

    /** Arguments: the path of layer.cl, "plain" or "fused", and the number of tokens. */
    public static void main(String[] arguments) throws Exception {
        String source = Files.readString(Path.of(arguments[0]));
        new Transformer(source, arguments[1].equals("fused")).generate(Integer.parseInt(arguments[2]));
    }
}
