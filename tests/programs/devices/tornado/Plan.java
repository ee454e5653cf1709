package uk.ac.manchester.tornado.api;

import static uk.ac.manchester.tornado.runtime.TornadoCoreRuntime.*;

/** Executes a graph with the commands, and in the order, that TornadoVM does. */
public class Plan {
    private final long arguments = allocate(24);

    public void execute(long input, int inputSize, long output, int outputSize, String... tasks) {
        upload(input, inputSize);
        for (String task : tasks)
            launch(task, output, arguments);
        download(output, outputSize);
        finish();
    }
}
