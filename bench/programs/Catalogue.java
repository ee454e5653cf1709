import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.*;

/** Ordinary Java on one thread: strings, maps, streams, sorting and garbage. The argument is how many rounds. */
public class Catalogue {
    record Item(String name, int price) {}

    static final Pattern PARTS = Pattern.compile("(\\w+)-(\\d+)");

    static Item parse(String line) {
        var match = PARTS.matcher(line);
        return match.matches() ? new Item(match.group(1), Integer.parseInt(match.group(2))) : null;
    }

    static long round(Random random) {
        Map<String, List<Item>> shelves = IntStream.range(0, 20000)
                .mapToObj(i -> Integer.toString(random.nextInt(5000), 36) + "-" + random.nextInt(1000))
                .map(Catalogue::parse).sorted(Comparator.comparing(Item::price).thenComparing(Item::name))
                .collect(Collectors.groupingBy(Item::name, TreeMap::new, Collectors.toList()));
        return shelves.values().stream().mapToLong(shelf -> shelf.get(0).price()).sum();
    }

    public static void main(String[] words) {
        Random random = new Random(1);
        System.out.println(LongStream.range(0, Integer.parseInt(words[0])).map(i -> round(random)).sum());
    }
}
