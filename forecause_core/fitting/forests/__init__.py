"""BART forests behind one interface, whichever library grows the trees."""
