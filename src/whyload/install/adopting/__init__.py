"""Take over the skills that `npx skills` has installed or listed."""
