"""Post-processing of noisy counts. Nothing here sees a true count, so nothing here costs budget."""
