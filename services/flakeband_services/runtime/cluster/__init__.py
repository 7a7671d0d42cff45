"""The runtime on Kafka: Faust agents and tables for processors, consumer groups for sinks."""
