"""What a person looks at: the report of a study, and instance scores on their slides."""
