package uk.ac.manchester.tornado.runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A stand-in: the fields that lead to a kernel's task, and the OpenCL calls, in tornado.c. */
public class TornadoCoreRuntime {
    static class Kernel { long oclKernelID; }
    static class Code { final Kernel kernel = new Kernel(); }
    static class Cache { final Map<String, Code> cache = new ConcurrentHashMap<>(); }
    static class Device { final Map<Long, Cache> codeCache = new ConcurrentHashMap<>(Map.of(1L, new Cache())); }
    static class Context { final List<Device> deviceContexts = new ArrayList<>(List.of(new Device())); }
    static class Backend { final List<Context> contexts = new ArrayList<>(List.of(new Context())); }

    private static final TornadoCoreRuntime runtime = new TornadoCoreRuntime();
    private final Backend[] tornadoVMBackends = { new Backend(), null };

    public static native long allocate(int size);
    public static native void upload(long buffer, int size);
    public static native void download(long buffer, int size);
    public static native void finish();
    static native long compile();
    static native void enqueue(long kernel, long buffer);

    public static void launch(String task, long buffer, long arguments) {
        Code code = runtime.tornadoVMBackends[0].contexts.get(0).deviceContexts.get(0).codeCache.get(1L).cache
                .computeIfAbsent(task + "-step_once", key -> new Code());
        if (code.kernel.oclKernelID == 0)
            code.kernel.oclKernelID = compile();
        upload(arguments, 24);
        enqueue(code.kernel.oclKernelID, buffer);
    }
}
