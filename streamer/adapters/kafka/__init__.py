"""The service on Kafka, which carries the events, holds the state and shares out the work."""
