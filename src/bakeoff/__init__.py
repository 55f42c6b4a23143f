"""Find out which agent, prompt or model is best, and how sure you can be."""
