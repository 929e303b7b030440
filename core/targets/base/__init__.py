"""What every driver implements, and the SQL that all engines share."""
