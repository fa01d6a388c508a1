"""matlunch stream, from the rows onward. run.py has the whole course of a run."""
