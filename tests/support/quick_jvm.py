"""Options for the JVMs of tests, which run many short queries on few rows. None changes an answer."""

JVM_FLAGS = " ".join(
    [
        # The optimizing compiler and parallel collection cost more than they save.
        "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m -XX:+UseSerialGC",
        # Spark loads 20,000 classes, and each growth of their space would start a full collection.
        "-XX:MetaspaceSize=1g -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote",
        "-XX:+UnlockExperimentalVMOptions -XX:SymbolTableSize=1048576 -XX:+UseTransparentHugePages",
    ]
)
# Each sort and aggregate of each task clears a page of memory, which is up to 64 MB by default.
SUBMIT_OPTIONS = f"{JVM_FLAGS} -Dspark.buffer.pageSize=1m -Dspark.sql.codegen.cache.maxEntries=1000"
