"""What a real run's transcript shows, beside what the load model predicts."""
