"""Is this history allowed? What a test or a log shows, put before the guarantees."""
