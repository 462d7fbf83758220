"""The service: receiver, ledger, workers, sender, priors and monitoring."""
