"""Background work: one type of job, run in slices, on a thread or in a process."""
