"""What the patch is: the working tree, how it differs from the baseline, and what each changed file is for."""
