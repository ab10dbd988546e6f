"""Speed and accuracy, measured beside the peers. Run scripts/benchmark."""
