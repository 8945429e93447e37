// The speed job on Kafka Streams with a combiner, an in-memory store and binary serdes, spared all inference.
// Usage: StreamsPeer BOOTSTRAP TOPIC EVENTS. Prints events a second after the first third.
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.Stores;

public class StreamsPeer {
  @JsonIgnoreProperties(ignoreUnknown = true)
  public static class Request { public long ts; public String service, region; public int status; }

  static final ObjectReader READER = new ObjectMapper().readerFor(Request.class);
  // A sum holds the errors in its upper half and the requests in its lower.
  static final long ERROR = 1L << 32;
  static long events, folded, warmAt;

  // Sums in a plain map before the shuffle. A crash would lose the map, so this rate is an upper bound.
  static class Combiner extends ContextualProcessor<byte[], byte[], String, Long> {
    final HashMap<String, long[]> sums = new HashMap<>();

    public void init(ProcessorContext<String, Long> context) {
      super.init(context);
      context.schedule(Duration.ofSeconds(1), PunctuationType.WALL_CLOCK_TIME, now -> {
        sums.forEach((key, sum) -> context.forward(new Record<>(key, sum[0], now)));
        sums.clear();
      });
    }

    public void process(Record<byte[], byte[]> record) {
      Request request;
      try { request = READER.readValue(record.value()); } catch (IOException error) { throw new UncheckedIOException(error); }
      sums.computeIfAbsent(request.service + "|" + request.region, key -> new long[1])[0] += request.status >= 500 ? ERROR + 1 : 1;
      if (++folded == events / 3) warmAt = System.nanoTime();
      if (folded == events) {
        System.out.println(Math.round((events - events / 3) * 1e9 / (System.nanoTime() - warmAt)));
        Runtime.getRuntime().halt(0);
      }
    }
  }

  public static void main(String[] args) {
    events = Long.parseLong(args[2]);
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(args[1], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
        .process(Combiner::new)
        .repartition(Repartitioned.with(Serdes.String(), Serdes.Long()))
        .groupByKey(Grouped.with(Serdes.String(), Serdes.Long()))
        .reduce(Long::sum, Materialized.<String, Long>as(Stores.inMemoryKeyValueStore("sums"))
            .withKeySerde(Serdes.String()).withValueSerde(Serdes.Long()))
        .toStream().to("peer-out", Produced.with(Serdes.String(), Serdes.Long()));
    Properties config = new Properties();
    config.putAll(Map.of("application.id", "peer-" + System.nanoTime(), "bootstrap.servers", args[0],
        "processing.guarantee", "exactly_once_v2", "commit.interval.ms", 1000, "statestore.cache.max.bytes", 128 << 20,
        "state.dir", "streams-state", "producer.batch.size", 262144,
        "consumer.max.poll.records", 10000, "buffered.records.per.partition", 50000));
    new KafkaStreams(builder.build(), config).start();
  }
}
