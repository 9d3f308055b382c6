"""Eager ops that ask for more than to run at once: a context, a device, a policy or an executor.

A program that asks for none of these imports nothing here. `context` has what a thread asked for,
and `routing` takes each op there.
"""
