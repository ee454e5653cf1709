/** Collects garbage three times, and spends the rest of its time in one hot method. */
public final class Garbage {
    static long churn(long value) {
        for (int i = 0; i < 100_000; i++) {
            value = value * value + i;
        }
        return value;
    }

    public static void main(String[] arguments) {
        long value = 1;
        for (int i = 0; i < 3000; i++) {
            value = churn(value);
            if (i % 1000 == 0) {
                System.gc();
            }
        }
        System.out.println(value);
    }
}
