"""The report for a terminal: the verdict, needs beside what the machine has, then what to do."""
