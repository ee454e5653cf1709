import static org.lwjgl.opencl.CL10.*;

import java.nio.FloatBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import org.lwjgl.BufferUtils;
import org.lwjgl.LWJGLException;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.*;

/** The first OpenCL device, with one queue and one program. */
final class Gpu {
    private final CLContext context;
    private final CLCommandQueue queue;
    private final CLProgram program;
    private final Map<String, CLKernel> kernels = new HashMap<>();
    private final PointerBuffer globalSize = BufferUtils.createPointerBuffer(1);
    private final PointerBuffer localSize = BufferUtils.createPointerBuffer(1);

    Gpu(String source, String options) throws LWJGLException {
        CL.create();
        CLPlatform platform = CLPlatform.getPlatforms().get(0);
        CLDevice device = platform.getDevices(CL_DEVICE_TYPE_ALL).get(0);
        context = CLContext.create(platform, List.of(device), null);
        queue = clCreateCommandQueue(context, device, 0, null);
        program = clCreateProgramWithSource(context, source, null);
        if (clBuildProgram(program, device, options, null) != CL_SUCCESS) {
            throw new LWJGLException(program.getBuildInfoString(device, CL_PROGRAM_BUILD_LOG));
        }
    }

    CLMem buffer(int length, IntToDoubleFunction element) {
        FloatBuffer values = BufferUtils.createFloatBuffer(length);
        for (int i = 0; i < length; i++) {
            values.put(i, (float) element.applyAsDouble(i));
        }
        return clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, values, null);
    }

    CLMem zeros(int length) {
        return buffer(length, i -> 0);
    }

    /** Each argument is a buffer or an int. */
    void launch(String name, int items, int groupSize, Object... arguments) {
        CLKernel kernel = kernels.computeIfAbsent(name, key -> clCreateKernel(program, key, null));
        for (int i = 0; i < arguments.length; i++) {
            if (arguments[i] instanceof CLMem buffer) {
                kernel.setArg(i, buffer);
            } else {
                kernel.setArg(i, (int) arguments[i]);
            }
        }
        Util.checkCLError(clEnqueueNDRangeKernel(
                queue, kernel, 1, null, globalSize.put(0, items), localSize.put(0, groupSize), null, null));
    }

    void write(CLMem buffer, FloatBuffer values) {
        Util.checkCLError(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, values, null, null));
    }

    void read(CLMem buffer, FloatBuffer values) {
        Util.checkCLError(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, values, null, null));
    }

    void finish() {
        Util.checkCLError(clFinish(queue));
    }
}
