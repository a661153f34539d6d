"""Board programs: models that know their board part by part, from good photos and its design."""
