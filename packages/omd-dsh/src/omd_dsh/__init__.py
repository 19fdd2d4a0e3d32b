"""Runs DeepSeek Harness as a host for oh-my-dsh."""
