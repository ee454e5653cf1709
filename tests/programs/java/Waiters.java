import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;

/** Waits in one way after another, 200 ms each, while a pool's thread takes its time. */
public class Waiters {
    static final Object TABLE = new Object();
    static final ReentrantLock LEDGER = new ReentrantLock();
    static volatile boolean isHeld;

    static void backOff() throws InterruptedException { Thread.sleep(200); }

    static void lookUp() { synchronized (TABLE) { isHeld = false; } }

    static void postEntry() { LEDGER.lock(); isHeld = false; }

    static void awaitAnswer(Future<?> answer) throws Exception { answer.get(); }

    static void readReply(Socket socket) throws IOException { socket.getInputStream().read(); }

    static Object hold() throws InterruptedException {
        isHeld = true;
        Thread.sleep(200);
        return null;
    }

    public static void main(String[] words) throws Exception {
        var pool = Executors.newSingleThreadExecutor();
        backOff();
        pool.submit(() -> { synchronized (TABLE) { return hold(); } });
        while (!isHeld)
            Thread.yield();
        lookUp();
        pool.submit(() -> { LEDGER.lock(); hold(); LEDGER.unlock(); return null; });
        while (!isHeld)
            Thread.yield();
        postEntry();
        awaitAnswer(pool.submit((Callable<?>) Waiters::hold));
        var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        var client = new Socket(server.getInetAddress(), server.getLocalPort());
        var accepted = server.accept();
        pool.submit(() -> { hold(); accepted.close(); return null; });
        readReply(client);
        pool.shutdown();
    }
}
