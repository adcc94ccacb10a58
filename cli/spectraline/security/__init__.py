"""What `secure` writes: certificates, accounts, and the configuration of Mosquitto."""
