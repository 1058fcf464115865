import { useState, type ReactNode } from 'react';

const KEY = 'rollcall-theme';
const { dataset } = document.documentElement;
dataset.theme = localStorage.getItem(KEY) ?? '';

/** The theme follows the system's until this is pressed. */
export function ThemeButton(): ReactNode {
  const [dark, setDark] = useState(
    dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches,
  );
  function toggle(): void {
    localStorage.setItem(KEY, (dataset.theme = dark ? 'light' : 'dark'));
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
