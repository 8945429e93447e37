"""What the service is made of, on Kafka and embedded alike."""
