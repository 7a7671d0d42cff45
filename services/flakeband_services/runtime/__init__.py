"""The shells that run the services: embedded, and Faust on Kafka."""
