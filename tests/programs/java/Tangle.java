import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;

/** Tangle SECONDS PART...: spends that much CPU time on each part, a kind of stack that is hard to unwind. */
public class Tangle {
    static long sink;
    static Object kept;

    static long spin(long x) {
        for (int i = 0; i < 3000; i++)
            x = x * 6364136223846793005L + (x >>> 29) + i; // hot
        return x;
    }

    static void cheap() { for (int i = 0; i < 100; i++) sink += spin(sink); }

    static void dear() { for (int i = 0; i < 300; i++) sink += spin(sink); }

    static void shares() { cheap(); dear(); }

    // Calls so short that most samples find a frame half built. Each method has one caller.
    interface Link { long next(long x); }
    static class First implements Link { public long next(long x) { return one(x) + 1; } }
    static class Second implements Link { public long next(long x) { return two(x, x, x, x, x, x, x, x) + 2; } }
    static class Third implements Link { public synchronized long next(long x) { return three(x) + 3; } }
    static final Link[] LINKS = { new First(), new Second(), new Third() };

    static long one(long x) { return x * 3; }

    static long two(long a, long b, long c, long d, long e, long f, long g, long h) { return a ^ h + d; }

    static long three(long x) { return x >>> 1; }

    static void calls() { for (int i = 0; i < 30000; i++) sink += LINKS[i % 3].next(i); }

    static native long outward(long x);

    static long inward(long x) { return spin(x); }

    static void jni() { for (int i = 0; i < 100; i++) sink += outward(sink); }

    static long descend(int depth) { return depth == 0 ? spin(sink) + spin(depth) : descend(depth - 1) + 1; }

    static void deep() { for (int i = 0; i < 100; i++) sink += descend(450); }

    static void garbage() {
        Object[] list = null;
        for (int i = 0; i < 200000; i++)
            list = new Object[] { list };
        kept = list;
        System.gc();
    }

    static void stubs() {
        CRC32 sum = new CRC32();
        byte[] bytes = new byte[1 << 16];
        for (int i = 0; i < 300; i++)
            sum.update(bytes, 0, bytes.length);
        sink += sum.getValue();
    }

    // Two classes of one shape are loaded, compiled and unloaded in turn, so each takes the other's memory.
    public static class Tick implements LongUnaryOperator {
        public long applyAsLong(long x) { for (int i = 0; i < 100; i++) x = x * 31 + (x >>> 7); return x; }
    }
    public static class Tock implements LongUnaryOperator {
        public long applyAsLong(long x) { for (int i = 0; i < 100; i++) x = x * 37 + (x >>> 5); return x; }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator make(String name) throws Exception {
            try (InputStream file = Tangle.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return (LongUnaryOperator) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    static void tick(LongUnaryOperator step) { for (int i = 0; i < 100000; i++) sink += step.applyAsLong(i); }

    static void tock(LongUnaryOperator step) { for (int i = 0; i < 100000; i++) sink += step.applyAsLong(i); }

    static void unloading() throws Exception {
        tick(new Loader().make("Tangle$Tick"));
        System.gc();
        tock(new Loader().make("Tangle$Tock"));
        System.gc();
    }

    static void resume() {
        Thread.yield();
        for (int i = 0; i < 100; i++) sink += spin(sink);
    }

    static void serve() { for (int i = 0; i < 20; i++) resume(); }

    // On a virtual thread, from Java 21.
    static void yielding() throws Exception {
        Runnable task = Tangle::serve;
        Thread thread = new Thread(task);
        if (Runtime.version().feature() >= 21)
            thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
        else
            thread.start();
        thread.join();
    }

    static long cpuTime() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class).getProcessCpuTime();
    }

    public static void main(String[] words) throws Exception {
        System.out.println("started");
        for (int i = 1; i < words.length; i++) {
            if (words[i].equals("jni"))
                System.loadLibrary("tangle");
            for (double end = cpuTime() + 1e9 * Double.parseDouble(words[0]); cpuTime() < end;)
                switch (words[i]) {
                case "shares": shares(); break;
                case "calls": calls(); break;
                case "jni": jni(); break;
                case "deep": deep(); break;
                case "garbage": garbage(); break;
                case "stubs": stubs(); break;
                case "yielding": yielding(); break;
                default: unloading();
                }
        }
    }
}
