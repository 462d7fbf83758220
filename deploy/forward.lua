-- For Orthanc's "LuaScripts": forwards each new radiograph or photograph to the modality DENTAL_AI.

local WANTED = { PX = true, DX = true, CR = true, OT = true, XC = true, ES = true }

function OnStoredInstance(instanceId, tags, metadata, origin)
  if WANTED[tags['Modality']] and tags['Manufacturer'] ~= 'dicomnode' then
    SendToModality(instanceId, 'DENTAL_AI')
  end
end
