"""Brings a core up to date: queue, phases, loss guard, schedules."""
