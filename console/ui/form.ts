import type { SubmitEventHandler } from 'react';

/** Reads a field's text by its name. An unticked box, like a blank field, is `""`. */
export type Fields = (name: string) => string;

export function onSubmit(handle: (field: Fields, data: FormData) => void): SubmitEventHandler<HTMLFormElement> {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle((name) => (data.get(name) as string | null) ?? '', data);
  };
}
