"""Who is a mixture of whom, where on the genome and since when; and where new samples belong."""
