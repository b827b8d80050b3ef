"""What the pages share: navigation, state, controls and the live component."""
