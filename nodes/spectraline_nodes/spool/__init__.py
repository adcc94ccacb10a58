"""Records kept on local disk until the archiver has stored them."""
