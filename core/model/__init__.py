"""What users define and what Besom reports, as frozen values."""
