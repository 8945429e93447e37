"""Delivers alerts to Alertmanager and to webhooks."""
