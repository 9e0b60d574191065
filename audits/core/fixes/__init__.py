"""What an agent's package needs to propose fixes. `audits.fixing` tries them and writes them."""
