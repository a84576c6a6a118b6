"""What several benchmarks share. The benchmarks themselves stand one level up, one file each."""
