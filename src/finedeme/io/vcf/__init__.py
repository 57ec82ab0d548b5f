"""VCF as text, by our own parser, and BCF by htslib."""
