"""What any program needs: threads, the memory limit, messages, records. It knows no MIL."""
