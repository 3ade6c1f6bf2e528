"""What a record's fields mean in any format: polarity, energy, time, ids and grouping."""
