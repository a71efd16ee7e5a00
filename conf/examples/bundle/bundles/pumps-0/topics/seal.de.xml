<?xml version="1.0" encoding="UTF-8"?>
<topic id="T-100" xml:lang="de" modified="2026-02-24T14:00:00Z">
  <title>Wellendichtung wechseln</title>
  <p>Beide Ventile schließen und das Gehäuse abkühlen lassen.</p>
</topic>
