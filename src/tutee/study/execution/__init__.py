"""Making a study's runs, in this process, on local workers or on a cluster."""
