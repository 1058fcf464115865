import { useState, type ReactNode } from 'react';

const KEY = 'rollcall-theme';
const { dataset } = document.documentElement;
dataset.theme = localStorage.getItem(KEY) ?? '';

/** Switches between light and dark. Until it is first pressed, the theme follows the system's. */
export function ThemeButton(): ReactNode {
  const [dark, setDark] = useState(
    dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches,
  );
  function toggle(): void {
    const theme = dark ? 'light' : 'dark';
    dataset.theme = theme;
    localStorage.setItem(KEY, theme);
    setDark(!dark);
  }
  return (
    <button
      className="quiet"
      onClick={toggle}
      aria-label={`Switch to the ${dark ? 'light' : 'dark'} theme`}
    >
      {dark ? 'Light' : 'Dark'}
    </button>
  );
}
